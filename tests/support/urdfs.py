"""Robot descriptions of our own, written as their makers write them."""
# ruff: noqa: E501

NAV2 = """\
controller_server:
  ros__parameters:
    controller_plugins: [FollowPath]
    FollowPath: {plugin: "nav2_mppi_controller::MPPIController", vx_max: 0.9, vx_min: -0.3, wz_max: 1.2, ax_min: -3.0}
local_costmap:
  local_costmap:
    ros__parameters:
      robot_base_frame: base_link
      robot_radius: 0.1
      footprint: "[ [0.45, .25], [-0.45, 0.25], [-0.45, -0.25], [0.45, -0.25] ]"
      obstacle_layer:
        observation_sources: aft fore
        aft: {topic: <robot_namespace>/scan_back, data_type: LaserScan}
        fore: {topic: /scan_front, data_type: LaserScan}
        old: {topic: /scan_old}
      inflation_layer: {inflation_radius: 0.55}
velocity_smoother:
  ros__parameters:
    max_velocity: [0.8, 0.0, 2.5]
    max_decel: [-2.5, 0.0, -3.2]
    odom_topic: wheel/odom
    enable_stamped_cmd_vel: True
"""

# base_link is in the middle of the body, 0.25 m behind the axle and 0.1 m above the ground.
CART = """\
<?xml version="1.0"?>
<robot name="cart" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="mast" default="0.1"/>
  <xacro:macro name="wheel" params="name x y">
    <link name="${name}"><collision><geometry><cylinder radius="0.1" length="0.04"/></geometry></collision></link>
    <joint name="${name}_joint" type="continuous">
      <parent link="base_link"/><child link="${name}"/><origin xyz="${x} ${y} 0" rpy="${-pi/2} 0 0"/><axis xyz="0 0 1"/>
    </joint>
  </xacro:macro>
  <xacro:macro name="lidar" params="name parent xyz rpy">
    <link name="${name}"/>
    <joint name="${name}_joint" type="fixed"><parent link="${parent}"/><child link="${name}"/><origin xyz="${xyz}" rpy="${rpy}"/></joint>
    <gazebo reference="${name}"><sensor name="${name}" type="gpu_lidar"><update_rate>40</update_rate><lidar>
      <scan><horizontal><samples>541</samples><min_angle>-2.3562</min_angle><max_angle>2.3562</max_angle></horizontal></scan>
      <range><min>0.05</min><max>20</max></range>
    </lidar></sensor></gazebo>
  </xacro:macro>
  <link name="base_link">
    <inertial><mass value="30"/><inertia ixx="1" ixy="0" ixz="0" iyy="2" iyz="0" izz="2"/></inertial>
    <collision><origin xyz="0 0 0.2"/><geometry><box size="0.9 0.5 0.4"/></geometry></collision>
  </link>
  <xacro:wheel name="left" x="0.25" y="0.21"/><xacro:wheel name="right" x="0.25" y="-0.21"/>
  <link name="swivel"/><link name="roller"><collision><geometry><sphere radius="0.1"/></geometry></collision></link>
  <joint name="s" type="continuous"><parent link="base_link"/><child link="swivel"/><origin xyz="-0.3 0 0"/><axis xyz="0 0 1"/></joint>
  <joint name="r" type="continuous"><parent link="swivel"/><child link="roller"/><axis xyz="0 1 0"/></joint>
  <link name="tail"/>
  <joint name="t" type="fixed"><parent link="base_link"/><child link="tail"/><origin xyz="-0.4 0 0" rpy="0 0 ${pi}"/></joint>
  <xacro:lidar name="rear_laser" parent="tail" xyz="0.05 0.25 0.1" rpy="${pi} 0 ${pi/4}"/>
  <xacro:lidar name="front_laser" parent="base_link" xyz="0.45 0.25 $(arg mast)" rpy="0 0 ${pi/4}"/>
  <link name="imu_link"/>
  <joint name="i" type="fixed"><parent link="base_link"/><child link="imu_link"/><origin rpy="${pi/2} 0 0"/></joint>
</robot>
"""
