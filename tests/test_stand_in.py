"""Plays the station's side of recordings of real PX4 at the stand-in, and compares what the two did."""

import copy
from functools import cache, partial

import numpy as np
import pytest
from pymavlink.dialects.v20 import all as mav
from stand_in_rig import OPEN_FIELD, Bench, read_tlog

from groundstation.messages import Mode
from groundstation.sim.estimator import Origin, Positioning

# Each recording, with the parameters that were set before it began.
RECORDINGS = {
    "flight": {},
    "brake_low_drag": {},
    "loss_default": {},
    "loss_land": {"COM_OBL_RC_ACT": 4},
    "loss_hold": {"COM_OBL_RC_ACT": 5},
    "loss_resume": {},
    "commands": {},
    "fence": {},
    "fence_no_home": {},
    "heartbeat_loss": {},
    "battery": {"COM_LOW_BAT_ACT": 3},
    "odom_takeoff": {},
    "odom_offboard": {},
    "odom_loss_default": {},
    "odom_loss_land": {"COM_OBL_RC_ACT": 4},
    "odom_fault": {"COM_OBL_RC_ACT": 4},
    "odom_origin_frd": {},
    "odom_origin_ned": {},
}
STREAM_COMMANDS = mav.MAV_CMD_SET_MESSAGE_INTERVAL, mav.MAV_CMD_REQUEST_MESSAGE


@pytest.fixture(scope="module")
def both(samples):
    @cache
    def play(name):
        real = read_tlog(samples / "px4" / f"{name}.tlog")
        bench = bench_like(name, real)
        # Copies, because packing a message rewrites its header.
        events = [(at, partial(bench.send, copy.copy(message))) for at, message in real.from_station]
        if name == "odom_fault":
            events += [(13, bench.px4.estimator.jump), (23, bench.px4.estimator.lose_source)]
        if name == "battery":
            for at, percent in real.series("SYS_STATUS", "battery_remaining").T:
                events.append((at, partial(setattr, bench.px4, "battery_share", percent / 100)))
        for at, happen in sorted(events, key=lambda event: event[0]):
            bench.run_until(at)
            happen()
        bench.run_until(real.from_vehicle[-1][0])
        return real, bench

    return play


def bench_like(name, real):
    odometry = Positioning.ODOMETRY_NED if name.endswith("ned") else Positioning.ODOMETRY_FRD
    # All but one were flown with a drag of 1 N per m/s. That one meets the simulator's everyday dynamics.
    dynamics = {} if name == "brake_low_drag" else {"drag_per_s": 1.0}
    bench = Bench(odometry if name.startswith("odom") else Positioning.GPS, dynamics=dynamics, **RECORDINGS[name])
    bench.aircraft.shift_odometry([*real.at(1, "x", "y"), 0] - bench.aircraft.odometry.position)
    if bench.px4.estimator.origin:
        home = real.reported("HOME_POSITION")[0][1]
        at_home = Origin(home.latitude / 1e7, home.longitude / 1e7)
        bench.px4.estimator.origin = Origin(*at_home.to_global(-np.array([home.x, home.y, 0])))
    return bench


def values(changes):
    return [value for _, value in changes]


@pytest.mark.parametrize("name", RECORDINGS)
def test_modes_and_failsafes_change_alike(both, name):
    real, ours = (side.modes() for side in both(name))
    assert values(ours) == values(real)
    armed = both(name)[0].changes("HEARTBEAT", lambda beat: beat.base_mode >> 7)
    disarmed_s = [at for at, is_armed in armed[1:] if not is_armed]
    for (real_s, (mode, _)), (our_s, _), (began_s, (before, _)) in zip(real[1:], ours[1:], real, strict=False):
        if any(abs(real_s - at) < 1.1 for at in disarmed_s):
            tolerance_s = 0.5 * (real_s - began_s)  # PX4 takes seconds longer to be sure that it has landed.
        elif (before, mode) == (Mode.TAKEOFF, Mode.HOLD):
            tolerance_s = 0.25 * (real_s - began_s)
        else:
            tolerance_s = 0.35
        assert our_s == pytest.approx(real_s, abs=tolerance_s), f"{before} to {mode}"


@pytest.mark.parametrize("name", RECORDINGS)
def test_commands_get_the_same_answers(both, name):
    def answers(side):
        acks = values(side.reported("COMMAND_ACK"))
        return [(ack.command, ack.result) for ack in acks if ack.command not in STREAM_COMMANDS]

    real, ours = both(name)
    assert answers(ours) == answers(real) != []


@pytest.mark.parametrize("name", RECORDINGS)
def test_the_same_state_is_reported(both, name):
    def state(side):
        return (
            values(side.changes("HEARTBEAT", lambda beat: beat.base_mode >> 7)),
            # Left out: the flags for rest and for height above ground, which flicker.
            values(side.changes("ESTIMATOR_STATUS", lambda status: status.flags & ~(64 | 128))),
            [bool(side.reported(kind)) for kind in ("GLOBAL_POSITION_INT", "HOME_POSITION", "GPS_GLOBAL_ORIGIN")],
            side.last("SYS_STATUS").onboard_control_sensors_present & mav.MAV_SYS_STATUS_SENSOR_RC_RECEIVER,
        )

    real, ours = both(name)
    assert state(ours) == state(real)


def sampled(side, start_s, seconds, *fields):
    return side.at(np.arange(start_s, start_s + seconds, 0.02), *fields)


def travel_m(side, _, start_s, seconds):
    track = sampled(side, start_s, seconds, "x", "y")
    return np.linalg.norm(track - track[:, :1], axis=0).max()


def stopping_s(side, _, start_s, seconds):
    velocity = sampled(side, start_s, seconds, "vx", "vy")
    return 0.02 * np.argmax(velocity[:, 0] @ velocity < 0.3 * np.linalg.norm(velocity[:, 0]))


def speed_m_s(side, _, start_s, seconds):
    return np.hypot(*sampled(side, start_s, seconds, "vx", "vy")).max()


def climb_m_s(side, _, start_s, seconds):
    return -sampled(side, start_s, seconds, "vz").min()


def height_m(side, _, start_s, seconds):
    return -sampled(side, start_s, seconds, "z").min()


def sink_m_s(side, _, start_s, seconds):
    return sampled(side, start_s, seconds, "vz").mean()


def lift_off_s(side, _, start_s, seconds):
    return 0.02 * np.argmax(sampled(side, start_s, seconds, "z")[0] < -0.5)


def attitudes_deg(side, start_s, seconds, *fields):
    times, *angles = side.series("ATTITUDE", *fields, start_s=start_s, end_s=start_s + seconds)
    return times, *np.degrees(angles)


def tilt_deg(side, _, start_s, seconds):
    return np.hypot(*attitudes_deg(side, start_s, seconds, "pitch", "roll")[1:]).max()


def yaw_overshoot_deg(side, _, start_s, seconds):
    return attitudes_deg(side, start_s, seconds, "yaw")[1].max() - 90


def yaw_rate_deg_s(side, _, start_s, seconds):
    times, yaws = attitudes_deg(side, start_s, seconds, "yaw")
    return (np.diff(yaws) / np.diff(times)).max()


def tracking_errors_m(side, real, start_s, seconds):
    """North and east of each setpoint. The recorded legs run north."""
    setpoints = [(at, each.x, each.y) for at, each in real.from_station if hasattr(each, "afx")]
    times, *wanted = np.array([row for row in setpoints if start_s < row[0] < start_s + seconds]).T
    return side.at(times, "x", "y") - wanted


def error_rms_m(*span):
    return np.sqrt((tracking_errors_m(*span) ** 2).sum(0).mean())


def lag_m(*span):
    return -tracking_errors_m(*span)[0].min()


def overshoot_m(*span):
    return tracking_errors_m(*span)[0].max()


BRAKING = travel_m, stopping_s, tilt_deg
EVENTS = [
    # recording, what happens, when, for how many seconds, what is measured
    ("flight", "takeoff", 5.3, 9, (lift_off_s, climb_m_s)),
    ("flight", "20 m at 3 m/s", 18.4, 11, (error_rms_m, lag_m, overshoot_m, tilt_deg)),
    ("flight", "yaw step", 29.4, 3.5, (yaw_overshoot_deg, yaw_rate_deg_s)),
    ("flight", "brake from 3.4 m/s", 38.62, 3, BRAKING),
    ("flight", "brake from 5.2 m/s", 51.62, 3, BRAKING),
    ("flight", "Land", 61, 4, (sink_m_s,)),
    ("brake_low_drag", "brake from 2.8 m/s", 30.07, 3, BRAKING),
    ("brake_low_drag", "brake from 5.3 m/s", 43.07, 3, BRAKING),
    ("loss_default", "stream lost", 19.8, 5, (travel_m,)),
    ("loss_default", "Position with no radio", 22.5, 4, (sink_m_s,)),
    ("loss_land", "stream lost", 21.2, 6, (travel_m,)),
    ("loss_hold", "stream lost", 20.9, 6, (travel_m,)),
    ("loss_resume", "Offboard returns unasked", 24.5, 3.5, (speed_m_s, tilt_deg)),
    ("commands", "Hold from 3.2 m/s", 26, 6, (travel_m,)),
    ("commands", "Return", 39.1, 6, (travel_m, climb_m_s)),
    ("commands", "Hold in Return's climb", 46.1, 10, (height_m,)),
    ("fence", "fence crossed", 24.15, 6, (travel_m,)),
    ("fence", "Offboard asked for again", 33.8, 7, (travel_m,)),
    ("odom_takeoff", "sideways takeoff", 4, 16, (travel_m,)),
    ("odom_offboard", "Land at 3.3 m/s", 27.4, 5, (travel_m,)),
    ("odom_loss_default", "stream lost", 14.9, 5, (travel_m,)),
    ("odom_loss_land", "arming with an old setpoint", 37.8, 6.8, (lift_off_s, height_m)),
    ("odom_fault", "estimator jump", 12.5, 2, (travel_m,)),
    ("odom_origin_frd", "Land flies away", 28, 6, (travel_m, speed_m_s)),
]


@pytest.mark.parametrize(
    ("name", "start_s", "seconds", "measure"),
    [
        pytest.param(name, *span, measure, id=f"{name}: {event}: {measure.__name__}")
        for name, event, *span, measures in EVENTS
        for measure in measures
    ],
)
def test_figures_agree_within_a_quarter(both, request, name, start_s, seconds, measure):
    real, ours = (measure(side, both(name)[0], start_s, seconds) for side in both(name))
    print(f"\n{request.node.callspec.id}: PX4 {real:.2f}, stand-in {ours:.2f}", end=" ")
    assert ours == pytest.approx(real, rel=0.25)
    assert real > 0


def test_takeoff_without_gps_skims_sideways_to_local_zero(both):
    for side in both("odom_takeoff"):
        north, east, down = sampled(side, 4, 16, "x", "y", "z")
        assert np.hypot(north - north[0], east - east[0])[down > -0.5].max() > 1.5
        assert np.hypot(north[-1], east[-1]) < 0.6


def test_offboard_flies_on_blind_after_the_estimator_s_flag_clears(both):
    real, ours = both("odom_fault")
    for side in real, ours:
        times, flags = side.series("ESTIMATOR_STATUS", "flags")
        assert times[flags.astype(int) & 256 == 0][0] == pytest.approx(23.6, abs=0.3)
        assert np.ptp(side.series("ODOMETRY", "reset_counter", start_s=12, end_s=14)[1]) == 3
    # The truth, which the estimate has left.
    _, latitudes, longitudes = real.series("HIL_STATE_QUATERNION", "lat", "lon") / 1e7
    touchdown = Origin(latitudes[0], longitudes[0]).to_local(latitudes[-1], longitudes[-1])
    assert ours.aircraft.pose.distance_to(OPEN_FIELD) == pytest.approx(np.hypot(*touchdown), rel=0.25)


def test_land_crashes_only_with_frd_odometry_and_an_origin(both):
    crashed = [name for name in RECORDINGS if both(name)[1].aircraft.crashed]
    assert crashed == ["commands", "odom_origin_frd"]  # The first ends with a kill at 30 m.


def test_a_killed_aircraft_reports_the_ground_while_it_falls(both):
    for side in both("commands"):
        at, state = side.reported("EXTENDED_SYS_STATE", start_s=59.3)[0]
        assert state.landed_state == mav.MAV_LANDED_STATE_ON_GROUND
        assert side.at(at, "z") < -20


@pytest.mark.parametrize("name", ["fence", "fence_no_home"])
def test_a_fence_reads_back_alike_and_one_without_home_only_warns(both, name):
    def read_back(side):
        items = values(side.reported("MISSION_ITEM_INT"))
        return [(item.seq, item.frame, item.command, item.param1, item.x, item.y) for item in items]

    real, ours = both(name)
    assert read_back(ours) == read_back(real) != []
    assert ours.texts().count("doesn't contain Home") == real.texts().count("doesn't contain Home") == 1
