//! Turns what an activity reads into rows to send.
