"""`tiercel acp check`: probes that exercise each rule, and the verdicts that they lead to."""
