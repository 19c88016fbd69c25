"""Results for people to read: listings, verdicts, differences and the HTML report."""
