"""The HTML templates of the dashboard, set-up and the backtest's report."""
