"""The entry point, and the only module that imports the handlers."""

import gc
import os

from bot.cli.app import run


def load_features() -> object:
    from handlers import FEATURES

    return FEATURES


def main() -> None:
    # Our matrices are tiny: a pool of BLAS threads only costs start-up time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(20_000)  # at the default, importers and a busy server spend much of their time collecting
    run(load_features)


if __name__ == "__main__":
    main()
