"""In come steps that differ from the gradient, and out goes the line where the first wrong value is born."""
