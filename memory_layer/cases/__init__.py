"""From a trigger to a case: the trigger table, the spool, the bag and the index."""
