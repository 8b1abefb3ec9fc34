// Package small is the default model. Import it for its effect:
//
//	import _ "github.com/sentiglot/sentiglot/models/small"
package small
