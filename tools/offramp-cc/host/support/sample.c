// Shows which attributes and module flags a command line gives to code for the host.
void __offramp_sample(void);
void __offramp_sample(void) {}
