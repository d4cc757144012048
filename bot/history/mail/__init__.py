"""Review history from mailing lists: Apache GitBox notifications and mailed patches."""
