"""What is wrong with a gradient? A literal recipe, mistakes as changes to its steps, and a search among them."""
