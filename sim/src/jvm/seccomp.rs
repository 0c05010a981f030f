//! The system calls that a confined JVM may not make.

use std::collections::BTreeMap;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

/// Refuses new processes, memory that no process is charged for, the host's abstract sockets, and
/// the kernel's riskier calls. On `ENOSYS` the C library starts its threads with `clone`.
pub(super) fn filter() -> Result<Vec<u8>, seccompiler::BackendError> {
    let first_argument = |comparison, value: i32| {
        let condition = SeccompCondition::new(0, SeccompCmpArgLen::Dword, comparison, value as u64);
        SeccompRule::new(vec![condition?])
    };
    let always = [
        #[cfg(target_arch = "x86_64")]
        libc::SYS_fork,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_vfork,
        libc::SYS_clone3,
        libc::SYS_memfd_create,
        libc::SYS_shmget,
        libc::SYS_unshare,
        libc::SYS_ptrace,
        libc::SYS_bpf,
        libc::SYS_perf_event_open,
        libc::SYS_userfaultfd,
        libc::SYS_io_uring_setup,
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
    ];
    let mut rules: BTreeMap<_, _> = always.map(|call| (call, Vec::new())).into();
    let is_no_thread = first_argument(SeccompCmpOp::MaskedEq(libc::CLONE_THREAD as u64), 0)?;
    rules.insert(libc::SYS_clone, vec![is_no_thread]);
    rules.insert(libc::SYS_socket, vec![first_argument(SeccompCmpOp::Eq, libc::AF_UNIX)?]);
    let refusal = SeccompAction::Errno(libc::ENOSYS as u32);
    let processor = std::env::consts::ARCH.try_into()?;
    let program: BpfProgram =
        SeccompFilter::new(rules, SeccompAction::Allow, refusal, processor)?.try_into()?;
    let bytes = program.iter().flat_map(|step| {
        [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat()
    });
    Ok(bytes.collect())
}
