"""Reading a score from what an unchanged script prints or writes."""
