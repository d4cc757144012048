"""What to do with the credentials on each platform. The steps name the file, never a secret."""

import shlex
from pathlib import Path
from typing import NamedTuple


class Platform(NamedTuple):
    name: str
    advice: str
    commands: tuple[str, ...] = ()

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
    ),
    "render": Platform(
        "Render", "Create a Blueprint from your fork of Usher. When it asks for the variables, copy them from the file."
    ),
    "fly": Platform(
        "Fly.io",
        "In your clone of Usher. Say yes to PostgreSQL:",
        ("fly launch --copy-config --no-deploy", "fly secrets import < {file}", "fly deploy --ha=false"),
    ),
    "railway": Platform(
        "Railway",
        "Deploy your fork of Usher and add PostgreSQL. Paste the file into the service's raw variable editor, "
        "with the line `DATABASE_URL=${{Postgres.DATABASE_URL}}`.",
    ),
    "dokku": Platform(
        "Dokku",
        "In your clone of Usher, with the app `usher` created and PostgreSQL linked to it:",
        (
            "dokku config:set --no-restart usher $(cat {file}) > /dev/null",
            "dokku nginx:set usher client-max-body-size 26m",
            "git push dokku HEAD:main",
        ),
    ),
    "docker": Platform(
        "Docker",
        "In your clone of Usher:",
        (
            "docker build -t usher .",
            "docker run -d --restart always --env-file {file} -v usher:/data -p 8080:8080 usher",
        ),
    ),
    "here": Platform("This machine", "In a shell here:", ("set -a; . {file}; set +a", "usher serve")),
}
