//! Malote's control plane: the API, the delivery rules and the queue.
