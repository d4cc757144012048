"""What the Action stores on GitHub, in a hidden line of its comments that is called a seal."""
