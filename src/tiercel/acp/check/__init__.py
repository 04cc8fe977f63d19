"""`tiercel acp check`: probes that provoke each rule, and the verdicts that come of them."""
