"""Detection finds the options that a user could have typed, and the audit holds their plan against the source."""
