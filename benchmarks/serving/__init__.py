"""How fast hpnet answers, beside other servers and under overload."""
