"""How to deploy on each platform, for `usher setup` and docs/deploy.md. The steps name the file, never a secret."""

import shlex
from pathlib import Path
from typing import NamedTuple


class Platform(NamedTuple):
    name: str
    advice: str
    commands: tuple[str, ...] = ()
    notes: str = ""  # only in the manual

    def commands_for(self, file: Path) -> list[str]:
        # A shell looks for a file without a slash on PATH first.
        place = shlex.quote(str(file) if file.is_absolute() else f"./{file}")
        return [command.format(file=place) for command in self.commands]


PLATFORMS = {
    "heroku": Platform(
        "Heroku",
        "In your clone of Usher, after `heroku create`:",
        (
            "heroku config:set $(cat {file}) > /dev/null",
            "heroku addons:create heroku-postgresql:essential-0 --wait",
            "git push heroku HEAD:main",
            "heroku ps:type web=basic",
        ),
        "`heroku create` prints the address for `usher setup`. `config:set` would echo the secrets, and Eco dynos "
        "sleep. `web` has a worker inside, so `worker` stays at zero dynos until you need more. `app.json` describes "
        "the same app for Heroku's deploy button; run the last command after that too.",
    ),
    "render": Platform(
        "Render",
        "Create a Blueprint from your fork of Usher. When it asks for the variables, copy them from the file.",
        notes="`render.yaml` adds PostgreSQL.",
    ),
    "fly": Platform(
        "Fly.io",
        "In your clone of Usher. `--db` adds PostgreSQL and sets `DATABASE_URL`:",
        ("fly launch --copy-config --no-deploy --db", "fly secrets import < {file}", "fly deploy --ha=false"),
        "Check that `fly launch` left `auto_stop_machines` off.",
    ),
    "railway": Platform(
        "Railway",
        "Deploy your fork of Usher and add PostgreSQL. Paste the file into the service's raw variable editor, "
        "with the line `DATABASE_URL=${{Postgres.DATABASE_URL}}`.",
        notes="Railway builds the Dockerfile. Generate a domain, and leave Serverless off.",
    ),
    "dokku": Platform(
        "Dokku",
        "In your clone of Usher, with the app `usher` created and PostgreSQL linked to it:",
        (
            "dokku config:set --no-restart usher $(cat {file}) > /dev/null",
            "dokku nginx:set usher client-max-body-size 26m",
            "git push dokku HEAD:main",
            "dokku letsencrypt:set usher email YOUR@ADDRESS",
            "dokku letsencrypt:enable usher",
            "dokku letsencrypt:cron-job --add",
        ),
        "The host needs the plugins dokku-postgres and dokku-letsencrypt. To create the app and its database, run "
        "`dokku apps:create usher`, `dokku postgres:create usher`, `dokku postgres:link usher usher` and "
        "`git remote add dokku dokku@HOST:usher`. The body size is raised because payloads reach 25 MB. "
        "`dokku ps:scale usher worker=1` adds a worker.",
    ),
    "docker": Platform(
        "Docker",
        "In your clone of Usher:",
        (
            "docker build -t usher .",
            "docker run -d --restart always --env-file {file} -v usher:/data -p 8080:8080 usher",
        ),
        "The image runs as user 10001, and keeps SQLite's file in `/data`. Put a proxy with TLS in front of it.",
    ),
    "here": Platform(
        "This machine",
        "In a shell here:",
        ("set -a; . {file}; set +a", "usher serve"),
        "`honcho start web` does the same, on port 5000. Name the processes: honcho stops them all when one ends, and "
        "`release` ends at once. With PostgreSQL, `honcho start web worker` adds a worker.",
    ),
}


def manual_page() -> str:
    """The text of docs/deploy.md."""
    parts = [
        "# Deploying",
        "<!-- `make reference` writes this page from bot/admin/platforms.py. -->",
        "[Create the App](install.md) first. The file that these steps use is `.env`, which `usher setup` saves.",
    ]
    for platform in PLATFORMS.values():
        commands = "\n".join(platform.commands_for(Path(".env")))
        parts += [f"## {platform.name}", platform.advice, commands and f"```sh\n{commands}\n```", platform.notes]
    return "\n\n".join(filter(None, parts))
