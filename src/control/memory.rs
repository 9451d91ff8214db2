//! The memory that the system allows the process.
//!
//! A failed allocation aborts the process, so code whose memory grows without a bound asks
//! beforehand whether more is available.

/// The lower of the limits `ulimit -v` and `ulimit -d`, in bytes, if either is set.
#[cfg(unix)]
pub fn get_memory_limit() -> Option<usize> {
    [rlimit::Resource::AS, rlimit::Resource::DATA]
        .into_iter()
        .filter_map(|resource| resource.get_soft().ok())
        .filter(|&limit| limit != rlimit::INFINITY)
        .filter_map(|limit| usize::try_from(limit).ok())
        .min()
}

#[cfg(not(unix))]
pub fn get_memory_limit() -> Option<usize> {
    None
}

/// Whether `byte_count` more bytes fit within [`get_memory_limit`]. It asks the allocator, because
/// the size of the process includes memory that the allocator has reserved and can reuse.
pub fn can_allocate(byte_count: usize) -> bool {
    if get_memory_limit().is_none() {
        return true;
    }
    let mut probe = Vec::<u8>::new();
    let result = probe.try_reserve_exact(byte_count);
    // The optimizer would otherwise remove the unused allocation.
    std::hint::black_box(&probe);
    result.is_ok()
}
