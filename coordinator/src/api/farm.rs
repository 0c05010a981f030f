//! Hosts and devices.

use tandem_proto::v1::{self, farm_service_server::FarmService};
use tonic::{Request, Response, Status};

use super::{Api, bad_token, caller, cut_page, outgoing, page_size};

/// Parts an agent's name from a serial in a page token. Neither can hold it.
const SEPARATOR: char = '\n';

#[tonic::async_trait]
impl FarmService for Api {
    async fn list_devices(
        &self,
        request: Request<v1::ListDevicesRequest>,
    ) -> Result<Response<v1::ListDevicesResponse>, Status> {
        let request = request.into_inner();
        let size = page_size(request.page_size);
        let after = hex::decode(&request.page_token).map_err(|_| bad_token())?;
        let after = String::from_utf8(after).map_err(|_| bad_token())?;
        let views = self.ask(move |scheduler, _| {
            let after = after.split_once(SEPARATOR).unwrap_or_default();
            Ok(scheduler.devices(after).take(size + 1).collect::<Vec<_>>())
        });
        let mut devices = views.await?.into_iter().map(outgoing::device).collect();
        let next_page_token = cut_page(&mut devices, size, |_, last: &v1::Device| {
            let serial = last.info.as_ref().map_or("", |info| &info.serial);
            hex::encode(format!("{}{SEPARATOR}{serial}", last.agent))
        });
        Ok(Response::new(v1::ListDevicesResponse { devices, next_page_token }))
    }

    async fn list_agents(
        &self,
        request: Request<v1::ListAgentsRequest>,
    ) -> Result<Response<v1::ListAgentsResponse>, Status> {
        let v1::ListAgentsRequest { page_size: asked, page_token: after } = request.into_inner();
        let size = page_size(asked);
        let views = self.ask(move |scheduler, now| {
            Ok(scheduler.agents(&after, now).take(size + 1).collect::<Vec<_>>())
        });
        let mut agents = views.await?.into_iter().map(outgoing::agent).collect();
        let next_page_token = cut_page(&mut agents, size, |_, last: &v1::Agent| last.name.clone());
        Ok(Response::new(v1::ListAgentsResponse { agents, next_page_token }))
    }

    async fn drain_agent(
        &self,
        request: Request<v1::DrainAgentRequest>,
    ) -> Result<Response<v1::DrainAgentResponse>, Status> {
        let by = caller(&request)?.name;
        let v1::DrainAgentRequest { agent, resume } = request.into_inner();
        let view = self.ask(move |scheduler, now| {
            if scheduler.drain(&agent, !resume)? {
                scheduler.audit(&by, if resume { "resume" } else { "drain" }, &agent);
            }
            Ok(scheduler.agent(&agent, now))
        });
        Ok(Response::new(v1::DrainAgentResponse { agent: view.await?.map(outgoing::agent) }))
    }

    async fn readmit_device(
        &self,
        request: Request<v1::ReadmitDeviceRequest>,
    ) -> Result<Response<v1::ReadmitDeviceResponse>, Status> {
        let by = caller(&request)?.name;
        let v1::ReadmitDeviceRequest { agent, serial } = request.into_inner();
        let readmitted = self.ask(move |scheduler, _| {
            scheduler.readmit(&agent, &serial)?;
            scheduler.audit(&by, "readmit", format_args!("{serial} of {agent}"));
            Ok(())
        });
        readmitted.await.map(|()| Response::new(v1::ReadmitDeviceResponse {}))
    }

    async fn forget_agent(
        &self,
        request: Request<v1::ForgetAgentRequest>,
    ) -> Result<Response<v1::ForgetAgentResponse>, Status> {
        let (by, agent) = (caller(&request)?.name, request.into_inner().agent);
        let forgotten = self.ask(move |scheduler, _| {
            scheduler.forget(&agent).map(|()| scheduler.audit(&by, "forget", &agent))
        });
        forgotten.await.map(|()| Response::new(v1::ForgetAgentResponse {}))
    }

    async fn list_usage(
        &self,
        request: Request<v1::ListUsageRequest>,
    ) -> Result<Response<v1::ListUsageResponse>, Status> {
        let request = request.into_inner();
        // The empty name is one too, so a token is the separator and then the last name.
        let after = request.page_token.strip_prefix(SEPARATOR);
        if after.is_none() && !request.page_token.is_empty() {
            return Err(bad_token());
        }
        let all = self.ask(|scheduler, _| Ok(scheduler.usage())).await?.into_iter();
        let mut usage =
            all.filter(|used| Some(&*used.owner) > after).map(outgoing::usage).collect();
        let next_page_token =
            cut_page(&mut usage, page_size(request.page_size), |_, last: &v1::Usage| {
                format!("{SEPARATOR}{}", last.owner)
            });
        Ok(Response::new(v1::ListUsageResponse { usage, next_page_token }))
    }
}
