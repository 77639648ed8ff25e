"""An experiment from submission to verdict: the baseline, screening, confirming, merging and reverting."""
