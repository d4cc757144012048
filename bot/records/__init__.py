"""Plain data that is kept between runs, wherever it is stored."""
