//! Helpers for living with the async runtime and with child processes.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Context;
use tokio::runtime::{Builder, Runtime};

/// Runs blocking work off the async runtime. A panic in it continues in the caller.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down and will drop this task.
        Err(_) => std::future::pending().await,
    }
}

/// Like `blocking`, for work of about a millisecond. The runtime's other tasks move to another thread and this one
/// stays, which spares the loop two thread switches each time.
pub fn block_in_place<T>(work: impl FnOnce() -> T) -> T {
    tokio::task::block_in_place(work)
}

/// Locks even after a panic elsewhere, so that one project's fault cannot spread.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but aws-lc would add minutes to every build")]
pub fn install_tls() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// A model's CLI that outlived Warrant would go on spending. The signal follows the thread that spawns it.
#[cfg(target_os = "linux")]
pub fn end_with_parent(command: &mut std::process::Command) {
    use std::os::unix::process::CommandExt;
    // SAFETY: prctl is safe to call between fork and exec, and takes no pointers here.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM as libc::c_ulong);
            Ok(())
        });
    }
}

#[cfg(not(target_os = "linux"))]
pub fn end_with_parent(_: &mut std::process::Command) {}

/// A second runtime, so that a request never queues behind the tasks of every running project.
pub struct SideRuntime(Option<Runtime>);

impl SideRuntime {
    pub fn start() -> std::io::Result<Self> {
        Ok(Self(Some(Builder::new_multi_thread().worker_threads(2).enable_all().build()?)))
    }

    pub async fn run<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> anyhow::Result<T> {
        Ok(self.0.as_ref().context("the runtime has ended")?.spawn(work).await?)
    }
}

impl Drop for SideRuntime {
    /// An ordinary drop would block the task that does it.
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
