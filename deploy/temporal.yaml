# Temporal's dynamic config. docs/operations.md says what each value is for.
history.transferProcessorMaxPollRPS: [{ value: 1000 }]
system.enableActivityEagerExecution: [{ value: true }]
matching.useNewMatcher: [{ value: true }]
matching.numTaskqueueReadPartitions: [{ value: 1 }]
matching.numTaskqueueWritePartitions: [{ value: 1 }]
frontend.enableServerVersionCheck: [{ value: false }]
