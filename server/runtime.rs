//! Helpers for living with the async runtime.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Runs blocking work off the async runtime. A panic in it continues in the caller.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down and will drop this task.
        Err(_) => std::future::pending().await,
    }
}

/// Locks even after a panic elsewhere, so that one project's fault cannot spread.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but aws-lc would add minutes to every build")]
pub fn install_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}
