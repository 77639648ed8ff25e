"""Deep research: a lead splits a question, researchers gather checked findings, and a writer reports them."""
