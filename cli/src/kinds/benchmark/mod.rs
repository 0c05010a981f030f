//! The client's part in a campaign of the `benchmark` kind.

pub mod bug_set;

use tandem_shared::campaign::Campaign;

pub(super) fn prepare(_campaign: &mut Campaign) -> anyhow::Result<()> {
    Ok(())
}
