"""What every package needs: errors, notes, limits, checks of arguments, and printed summaries."""
