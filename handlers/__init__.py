"""Every feature, in the order in which they run and in which their sections first appear."""

from handlers import (
    availability,
    cc_lines,
    config_errors,
    help,
    learning,
    links,
    merge,
    reminders,
    rerun,
    reviewers,
    topics,
    welcome,
    wrong_base,
)

FEATURES = (
    help.feature,
    availability.feature,
    learning.feature,
    welcome.feature,
    wrong_base.feature,
    cc_lines.feature,
    reviewers.feature,
    topics.feature,
    config_errors.feature,
    links.feature,
    reminders.feature,
    merge.feature,
    rerun.feature,
)
