"""The evidence bundle: all the evidence of one run, as one file for another machine."""
