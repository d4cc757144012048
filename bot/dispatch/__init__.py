"""One event on one pull request or issue: what handlers get, and how their effects are applied."""
