// Package cuda runs and trains networks on an NVIDIA GPU. It is built only with
// the tag cuda, because loading the driver makes a program dynamically linked.
package cuda
