"""A file for each family of mistakes. To add a mistake, add its record to one: the catalogue finds it there."""
