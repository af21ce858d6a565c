"""Names the objects of an execution, records accesses to them and undoes its writes."""
