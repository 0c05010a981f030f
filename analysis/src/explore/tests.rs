//! The scout on small apps that are drawn here.
