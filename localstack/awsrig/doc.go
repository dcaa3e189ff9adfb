// Package awsrig tests the stack without an AWS account. It has only tests.
//
// The rig builds the functions and synthesizes the template, as a deployment does. It makes the
// template's tables in moto and its buckets in MinIO, has moto run its state machines, and runs each
// function's own binary under the Lambda Runtime Interface Emulator, behind a proxy that holds every
// call to the function's role. The rig itself plays API Gateway, EventBridge, SQS and Scheduler, by
// the template's rules.
package awsrig
