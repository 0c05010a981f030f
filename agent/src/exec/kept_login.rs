//! Keeps a login that `keep_data` has left on a farm's device from the campaigns of other names.

use super::{
    error::{ExecError, Mismatch, blame},
    job::Job,
};

/// Call it before a shard of `owner`'s touches its app.
pub async fn claim_login(job: &Job, owner: &str) -> Result<(), ExecError> {
    let app = job.own_cell()?.app;
    let Some(package) = app.package.as_deref().filter(|_| !owner.is_empty()) else { return Ok(()) };
    let leaves_login = app.keep_data && job.campaign.grants_for(app).next().is_some();
    for device in &job.devices {
        let fault = blame(device);
        match device.login_holder(package).await.map_err(&fault)? {
            Some(_) if !app.keep_data => device.end_login(package).await.map_err(&fault)?,
            Some(holder) if holder != owner => {
                let (package, serial) = (package.to_owned(), device.serial().to_owned());
                return Err(Mismatch::OthersLogin { package, serial, holder }.on(device.serial()));
            }
            _ if leaves_login => device.mark_login(package, owner).await.map_err(&fault)?,
            _ => {}
        }
    }
    Ok(())
}
