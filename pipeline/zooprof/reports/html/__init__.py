"""The HTML report: `data` gathers it, `page` writes it, and `assets/` shows it."""
