//! A model of an app, and exploration guided by it.
