package tandem.system;

import android.app.IServiceConnection;
import android.app.job.IJobCallback;
import android.app.job.IJobService;
import android.app.job.JobInfo;
import android.app.job.JobParameters;
import android.app.job.JobWorkItem;
import android.content.ComponentName;
import android.content.Context;
import android.content.Intent;
import android.content.pm.ParceledListSlice;
import android.os.IBinder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Runs each job once its delay is over and its network is up. Periodic jobs run once. */
final class JobScheduler {
  private final class Job extends IServiceConnection.Stub {
    final JobInfo info;
    final Deque<JobWorkItem> work = new ArrayDeque<>();
    boolean due;
    boolean running;
    int lastWorkId;
    int unfinishedWork;

    Job(JobInfo info) {
      this.info = info;
    }

    @Override
    public void connected(ComponentName name, IBinder service, boolean dead) {
      if (service != null) {
        IBinder callback = system.binders.serve(IJobCallback.class, this).asBinder();
        JobParameters parameters =
            new JobParameters(
                callback,
                null,
                info.getId(),
                info.getExtras(),
                info.getTransientExtras(),
                null,
                0,
                false,
                false,
                false,
                null,
                null,
                null);
        Remote.call(() -> IJobService.Stub.asInterface(service).startJob(parameters));
      }
    }

    public void acknowledgeStartMessage(int id, boolean goesOn) {
      if (!goesOn) {
        jobFinished();
      }
    }

    public JobWorkItem dequeueWork() {
      JobWorkItem next = work.poll();
      unfinishedWork += next == null ? 0 : 1;
      if (unfinishedWork == 0) {
        jobFinished();
      }
      return next;
    }

    public boolean completeWork() {
      unfinishedWork--;
      return true;
    }

    public void jobFinished() {
      if (!info.isPeriodic()) {
        jobs.remove(info.getId(), this);
      }
      system.timers.cancel(this);
      system.services.unbindService(this);
    }
  }

  private final SystemServer system;
  private final Map<Integer, Job> jobs = new LinkedHashMap<>();

  JobScheduler(SystemServer system) {
    this.system = system;
  }

  public int schedule(String namespace, JobInfo info) {
    cancel(namespace, info.getId());
    Job job = new Job(Remote.copy(info, JobInfo.CREATOR));
    jobs.put(info.getId(), job);
    // The device is never idle or charging, and no content changes by itself.
    if (!info.isRequireDeviceIdle()
        && !info.isRequireCharging()
        && info.getTriggerContentUris() == null) {
      system.timers.set(
          job,
          info.getMinLatencyMillis(),
          () -> {
            job.due = true;
            update();
          });
    }
    return android.app.job.JobScheduler.RESULT_SUCCESS;
  }

  public int enqueue(String namespace, JobInfo info, JobWorkItem given) {
    if (!jobs.containsKey(info.getId())) {
      schedule(namespace, info);
    }
    Job job = jobs.get(info.getId());
    JobWorkItem item = Remote.copy(given, JobWorkItem.CREATOR);
    item.setWorkId(++job.lastWorkId);
    job.work.add(item);
    return android.app.job.JobScheduler.RESULT_SUCCESS;
  }

  void update() {
    for (Job job : List.copyOf(jobs.values())) {
      if (job.due
          && !job.running
          && (job.info.getRequiredNetwork() == null || system.phone().isOnline())) {
        job.running = true;
        Intent intent = new Intent().setComponent(job.info.getService());
        system.services.bindServiceInstance(
            null, null, intent, null, job, Context.BIND_AUTO_CREATE);
      }
    }
  }

  public void cancel(String namespace, int id) {
    Job job = jobs.remove(id);
    if (job != null) {
      job.jobFinished();
    }
  }

  public void cancelAll() {
    List.copyOf(jobs.keySet()).forEach(id -> cancel(null, id));
  }

  public JobInfo getPendingJob(String namespace, int id) {
    return jobs.containsKey(id) ? jobs.get(id).info : null;
  }

  public ParceledListSlice<JobInfo> getAllPendingJobsInNamespace() {
    return new ParceledListSlice<>(
        new ArrayList<>(jobs.values().stream().map(job -> job.info).toList()));
  }

  void processEnded(boolean keepsWaiting) {
    jobs.values().removeIf(job -> job.running || !keepsWaiting);
  }
}
