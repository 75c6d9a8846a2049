"""What a check found goes in, as one Report. Text, JSON, a mark and the results for Gradescope come out."""
