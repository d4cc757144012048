"""The dashboard's backtest as a process of its own: stored records in, a Backtest out, both as JSON."""

import os
import sys

LAST_RANKED = 1000


def main() -> None:
    os.nice(19)  # before the imports, which are a good part of the work
    import msgspec

    from bot.evaluation.backtest import backtest
    from bot.history.accounts import under_latest_logins
    from bot.history.change import Change

    changes = msgspec.json.Decoder(Change).decode_lines(sys.stdin.buffer.read())[::-1]
    result = backtest(under_latest_logins(changes), last=LAST_RANKED)
    result.predictions = []
    sys.stdout.buffer.write(msgspec.json.encode(result))


if __name__ == "__main__":
    main()
