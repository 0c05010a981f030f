//! Three etcd members, MinIO, two coordinators, and two agents with a pair of JVM devices each.

use std::{process::Command, thread::sleep, time::Duration};

use anyhow::{Context, Result, ensure};
use rustix::process::Signal;
use tandem_tests::{Etcd, Farm, Minio, Process, files_in, tandem_with_jvm, wait_until};
use tempfile::TempDir;

use crate::leftovers::check_no_files;

const AGENTS: [&str; 2] = ["relayed", "direct"];

#[derive(Clone, Copy, Debug)]
pub enum Victim {
    Agent(usize),
    Leader,
    EtcdLeader,
    AllOfEtcd,
    Minio,
}

impl Victim {
    pub const ALL: [Self; 6] = [
        Self::Agent(0),
        Self::Agent(1),
        Self::Leader,
        Self::EtcdLeader,
        Self::AllOfEtcd,
        Self::Minio,
    ];
}

pub struct Cluster {
    agents: Vec<(Process, Command)>,
    pub farm: Farm,
    etcd: Etcd,
    minio: Minio,
    /// The temporary folder of every `tandem` process.
    tmp: TempDir,
}

/// A coordinator's log ends with it, so this comes before each kill.
fn check_no_quarantine(coordinator: &Process) -> Result<()> {
    let log = coordinator.stderr();
    let line = log.lines().find(|line| line.contains("device quarantined"));
    ensure!(line.is_none(), "{line:?}");
    Ok(())
}

impl Cluster {
    pub fn start() -> Result<Self> {
        let (etcd, minio, tmp) = (Etcd::start()?, Minio::start()?, tempfile::tempdir()?);
        let mut environment = minio.environment();
        environment.push(("TMPDIR".into(), tmp.path().display().to_string()));
        let members = etcd.urls().join(",");
        let args = ["--etcd", &members, "--artifacts", Minio::URL, "--upload-grace", "1s"];
        let (farm, jvm) = (Farm::of(2, &args, environment)?, tandem_with_jvm()?);
        let mut agents = Vec::new();
        for name in AGENTS {
            let mut command = farm.command(&["agent", "--jvm", "--name", name, "--data-dir", name]);
            command.envs(jvm.get_envs().filter_map(|(name, value)| Some((name, value?))));
            command.envs((name == "direct").then_some(("TANDEM_ARTIFACTS", Minio::URL)));
            agents.push((Process::spawn(&mut command)?, command));
        }
        farm.wait_for_idle(2 * AGENTS.len())?;
        Ok(Self { agents, farm, etcd, minio, tmp })
    }

    /// `kill -9`, and a start after `down`.
    pub fn kill(&mut self, victim: Victim, down: Duration) -> Result<()> {
        for (agent, _) in &mut self.agents {
            ensure!(agent.is_running()?, "an agent has ended by itself");
        }
        match victim {
            Victim::Agent(number) => {
                let (agent, command) = &mut self.agents[number];
                agent.kill()?;
                sleep(down);
                *agent = Process::spawn(command)?;
                Ok(())
            }
            Victim::Leader => {
                let leader = self.farm.leader()?;
                let leader = &mut self.farm.coordinators[leader];
                leader.process.kill()?;
                check_no_quarantine(&leader.process)?;
                sleep(down);
                leader.restart()
            }
            Victim::EtcdLeader | Victim::AllOfEtcd => {
                let leader = self.etcd.leader()?;
                let doomed =
                    (0..3).filter(|it| *it == leader || matches!(victim, Victim::AllOfEtcd));
                doomed.for_each(|member| self.etcd.kill(member));
                sleep(down);
                self.etcd.revive()
            }
            Victim::Minio => {
                self.minio.kill();
                sleep(down);
                self.minio.revive()
            }
        }
    }

    /// Deletes the campaigns and stops the farm. Fails if a device was quarantined or a file is left.
    pub fn empty_and_stop(mut self, ids: &[String]) -> Result<()> {
        self.farm.wait_for_idle(2 * AGENTS.len())?;
        for id in ids {
            self.farm.run(&["delete", id])?.expect_code(0)?;
        }
        wait_until("an empty bucket", || Ok(self.minio.files().is_ok_and(|it| it.is_empty())))
            .with_context(|| format!("{:#?}", self.minio.files()))?;
        let coordinators = self.farm.coordinators.iter_mut().map(|one| &mut one.process);
        for process in self.agents.iter_mut().map(|(agent, _)| agent).chain(coordinators) {
            process.signal(Signal::TERM)?;
            process.wait()?.expect_code(0)?;
            check_no_quarantine(process)?;
        }
        let mut files = files_in(self.tmp.path())?;
        for folder in AGENTS.into_iter().chain(["coordinator-0", "coordinator-1"]) {
            files.extend(self.farm.files_in(folder)?);
        }
        check_no_files(&files)
    }
}
