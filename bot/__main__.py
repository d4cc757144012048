"""Wiring: the only module that knows both the machinery and the handlers."""

from bot.cli.app import run


def load_features() -> object:
    from handlers import FEATURES

    return FEATURES


def main() -> None:
    run(load_features)


if __name__ == "__main__":
    main()
