"""What the stand-in does where no recording shows the way: the radio, parameters, and the other fence shapes."""

import math
import struct

import pytest
from pymavlink.dialects.v20 import all as mav
from stand_in_rig import Bench

from groundstation.messages import Mode
from groundstation.sim.dynamics import STEP_S
from groundstation.sim.estimator import Origin, Positioning

FENCE = mav.MAV_MISSION_TYPE_FENCE
KEEP_IN, KEEP_OUT = mav.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION, mav.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION
KEEP_OUT_CORNER = mav.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION


def stream(bench, seconds, north_m=6, down_m=-5):
    for _ in range(round(10 * seconds)):
        place = north_m, -4, down_m
        bench.send(mav.MAVLink_set_position_target_local_ned_message(0, 1, 1, 1, 2552, *place, *[math.nan] * 8))
        bench.run(0.1)
    return bench


def hovering(*arguments, **settings):
    bench = stream(Bench(*arguments, **settings), 0.2)
    assert bench.command(mav.MAV_CMD_DO_SET_MODE, 1, 6) == bench.command(mav.MAV_CMD_COMPONENT_ARM_DISARM, 1) == 0
    return stream(bench, 8)


def upload(bench, shapes):
    (answer,) = bench.send(mav.MAVLink_mission_count_message(1, 1, len(shapes), FENCE))
    while answer.get_type() == "MISSION_REQUEST_INT":
        command, size, north, east = shapes[answer.seq]
        place = (round(1e7 * degrees) for degrees in Origin().to_global([north, east, 0])[:2])
        item = mav.MAVLink_mission_item_int_message(1, 1, answer.seq, 0, command, 0, 0, size, 0, 0, 0, *place, 0, FENCE)
        (answer,) = bench.send(item)
    return answer.type


def test_whole_number_parameters_are_bit_cast_and_take_effect():
    bench, (four,) = hovering(), struct.unpack("f", struct.pack("i", 4))
    assert not bench.send(mav.MAVLink_param_set_message(1, 1, b"COM_OBL_RC_ACT", 5, mav.MAV_PARAM_TYPE_REAL32))
    assert not bench.send(mav.MAVLink_param_request_read_message(1, 1, b"NO_SUCH_NAME", -1))
    bench.send(mav.MAVLink_param_set_message(1, 1, b"COM_OBL_RC_ACT", four, mav.MAV_PARAM_TYPE_INT32))
    bench.send(mav.MAVLink_param_set_message(1, 1, b"COM_OF_LOSS_T", 3, mav.MAV_PARAM_TYPE_REAL32))
    (value,) = bench.send(mav.MAVLink_param_request_read_message(1, 1, b"COM_OBL_RC_ACT", -1))
    assert (value.param_value, value.param_type) == (four, mav.MAV_PARAM_TYPE_INT32)
    assert bench.run(2.5).px4.mode is Mode.OFFBOARD
    assert bench.run(1).px4.mode is Mode.LAND


@pytest.mark.parametrize(("override", "mode"), [(1, Mode.OFFBOARD), (3, Mode.POSITION)])
def test_sticks_override_offboard_only_if_the_parameter_says_so(override, mode):
    bench = hovering(has_radio=True, COM_RC_OVERRIDE=override)
    bench.px4.move_sticks()
    assert stream(bench, 1).px4.mode is mode


@pytest.mark.parametrize("has_radio", [True, False])
def test_the_stock_failsafe_hovers_only_with_a_radio(has_radio):
    bench = hovering(Positioning.ODOMETRY_FRD, has_radio).run(15)
    assert bench.aircraft.on_ground != has_radio
    assert bool(bench.reported("RC_CHANNELS")) == has_radio


def test_failsafe_hold_becomes_land_without_gps():
    assert hovering(Positioning.ODOMETRY_FRD, COM_OBL_RC_ACT=5).run(1.2).px4.mode is Mode.LAND


@pytest.mark.parametrize(("sender", "mode"), [(mav.MAV_TYPE_GCS, Mode.OFFBOARD), (18, Mode.HOLD)])
def test_only_a_ground_station_s_heartbeats_keep_the_link_alive(sender, mode):
    bench = hovering(NAV_DLL_ACT=1, COM_DL_LOSS_T=1)
    for kind in mav.MAV_TYPE_GCS, *[sender] * 4:
        bench.send(mav.MAVLink_heartbeat_message(kind, mav.MAV_AUTOPILOT_INVALID, 0, 0, 0, 3))
        stream(bench, 1)
    assert bench.px4.mode is mode


@pytest.mark.parametrize(("action", "mode"), [(0, Mode.OFFBOARD), (2, Mode.LAND), (3, Mode.RETURN)])
def test_a_critical_battery(action, mode):
    bench = hovering(COM_LOW_BAT_ACT=action)
    bench.px4.battery_share = 0.06
    assert stream(bench, 0.5).px4.mode is mode
    assert "Critical battery" in bench.texts()


def test_return_climbs_flies_home_lands_and_disarms():
    bench = stream(hovering(RTL_RETURN_ALT=15.0), 8, north_m=30)
    assert bench.command(mav.MAV_CMD_NAV_RETURN_TO_LAUNCH) == 0
    bench.run(40)
    assert bench.series("GLOBAL_POSITION_INT", "relative_alt")[1].max() == pytest.approx(15_000, abs=700)
    assert bench.aircraft.odometry.position == pytest.approx([6, -4, 0], abs=0.3)
    assert not (bench.px4.armed or bench.aircraft.crashed)


def test_it_disarms_without_a_takeoff_except_in_offboard():
    idle, offboard = Bench(), stream(Bench(), 0.2, down_m=1)
    offboard.command(mav.MAV_CMD_DO_SET_MODE, 1, 6)
    for bench in idle, offboard:
        assert bench.command(mav.MAV_CMD_COMPONENT_ARM_DISARM, 1) == 0
        stream(bench, 12, down_m=1)
    assert (idle.px4.armed, offboard.px4.armed) == (False, True)
    assert offboard.last("EXTENDED_SYS_STATE").landed_state == mav.MAV_LANDED_STATE_IN_AIR


@pytest.mark.parametrize(
    "shapes",
    [
        [(KEEP_IN, 10, 6, -4)],
        [(KEEP_IN, 100, 0, 0), (KEEP_OUT, 5, 21, -4)],
        [(KEEP_OUT_CORNER, 3, *corner) for corner in [(16, -20), (16, 20), (40, 0)]],
    ],
)
def test_each_fence_shape_trips_at_its_edge_until_it_is_cleared(shapes):
    bench = hovering(GF_ACTION=5)
    assert upload(bench, shapes) == mav.MAV_MISSION_ACCEPTED
    assert stream(bench, 4, north_m=12).px4.mode is Mode.OFFBOARD
    assert stream(bench, 4, north_m=20).px4.mode is Mode.LAND
    assert bench.at(bench.modes()[-1][0], "x") == pytest.approx(16, abs=0.7)
    bench.send(mav.MAVLink_mission_clear_all_message(1, 1, FENCE))
    assert bench.send(mav.MAVLink_mission_request_list_message(1, 1, FENCE))[0].count == 0


def test_a_failed_upload_keeps_the_old_fence():
    bench = Bench()
    upload(bench, [(KEEP_IN, 10, 6, -4)])
    assert upload(bench, [(mav.MAV_CMD_NAV_WAYPOINT, 0, 0, 0)]) == mav.MAV_MISSION_UNSUPPORTED
    bench.send(mav.MAVLink_mission_count_message(1, 1, 2, FENCE))
    assert len(bench.run(6).reported("MISSION_REQUEST_INT", start_s=STEP_S)) > 3
    assert bench.last("MISSION_ACK").type == mav.MAV_MISSION_ERROR
    assert [item.size for item in bench.px4.fence_items] == [10]
