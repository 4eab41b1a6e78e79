"""Results as HTML: a page to send to a colleague, and displays for a notebook."""
