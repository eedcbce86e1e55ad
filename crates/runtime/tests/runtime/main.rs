//! Tests of the runtime through its public interface.

#![allow(unsafe_code)]

mod devices;
