"""The rating model, which estimates debiased book scores and reader bias."""
