<?xml version="1.0"?>
<!-- The simulated base, as a Jinja template that is filled from a robot profile and an episode's conditions.
     base_link is on the ground, midway between the drive wheels. -->
{% macro inertial(mass, x, z, length, width, height) -%}
<inertial>
      <origin xyz="{{ x }} 0 {{ z }}"/>
      <mass value="{{ mass }}"/>
      <inertia ixx="{{ mass * (width**2 + height**2) / 12 }}" iyy="{{ mass * (length**2 + height**2) / 12 }}"
               izz="{{ mass * (length**2 + width**2) / 12 }}" ixy="0" ixz="0" iyz="0"/>
    </inertial>
{%- endmacro %}
{% set length, width, height, radius = body.length_m, body.width_m, body.height_m, body.wheel_radius_m %}
{% set underside, box, ahead, behind = radius / 2, body.box, feet[0][0], feet[1][0] %}
{# The weight sits a little behind the axle and the rocker's pivot a little ahead, so the drive wheels carry most.
   With less on them it brakes worse than its envelope says; with a nearer pivot their torque lifts the front caster. #}
{% set pivot = 0.1 * body.front_m %}
{% set balance = pivot - 0.06 * length %}
{% macro shell(share) -%}
{% if body.footprint -%}
<geometry><mesh filename="body.obj"/></geometry>
{%- else -%}
<origin xyz="0 0 {{ (height + underside) / 2 }}"/>
      <geometry><box size="{{ length }} {{ share * width }} {{ height - underside }}"/></geometry>
{%- endif %}
{%- endmacro %}
<robot name="courier">
  <link name="base_link">
    {{ inertial(mass_kg, balance, 0.3 * height, length, width, height) }}
    <collision>
      {{ shell(1) }}
    </collision>
    <visual>
      {{ shell(0.9) }}
      <material name="shell"><color rgba="0.95 0.95 0.97 1"/></material>
    </visual>
  </link>

  <!-- The drive wheels and the front caster share a rocker, so that all four stay on uneven ground under much the same load.
       The casters are spheres that slide. A skid steer has them at its two axles, and is driven from between those:
       Bullet's friction goes by the world's axes, so four wheels that scrub would turn it by its compass heading. -->
  <link name="rocker">
    {{ inertial(0.02 * mass_kg, 0, 0, length, width, radius) }}
    <collision>
      <origin xyz="{{ ahead - pivot }} 0 0"/>
      <geometry><sphere radius="{{ radius }}"/></geometry>
    </collision>
  </link>
  <joint name="pivot" type="revolute">
    <parent link="base_link"/>
    <child link="rocker"/>
    <origin xyz="{{ pivot }} 0 {{ radius }}"/>
    <axis xyz="0 1 0"/>
    <limit lower="-0.3" upper="0.3" effort="0" velocity="100"/>
  </joint>

  {% for side, y, true_radius in [("left", 1, left_radius_m), ("right", -1, right_radius_m)] %}
  <link name="{{ side }}_wheel">
    {{ inertial(0.02 * mass_kg, 0, 0, 2 * radius, 2 * radius, 2 * radius) }}
    <!-- A sphere touches the ground at one point, as a crowned tyre does, and rolls without the jitter of a cylinder. -->
    <collision><geometry><sphere radius="{{ true_radius }}"/></geometry></collision>
    <visual>
      <origin rpy="1.5708 0 0"/>
      <geometry><cylinder radius="{{ true_radius }}" length="{{ 0.12 * width }}"/></geometry>
      <material name="tyre"><color rgba="0.1 0.1 0.1 1"/></material>
    </visual>
  </link>
  <joint name="{{ side }}_axle" type="continuous">
    <parent link="rocker"/>
    <child link="{{ side }}_wheel"/>
    <origin xyz="{{ -pivot }} {{ y * track_m / 2 }} {{ true_radius - radius }}"/>
    <axis xyz="0 1 0"/>
  </joint>
  {% endfor %}

  <link name="caster">
    {{ inertial(0.01, 0, 0, length, 0.05, 0.05) }}
    <collision>
      <origin xyz="{{ behind }} 0 {{ radius }}"/>
      <geometry><sphere radius="{{ radius }}"/></geometry>
    </collision>
  </link>
  <joint name="caster_mount" type="fixed">
    <parent link="base_link"/>
    <child link="caster"/>
  </joint>

  <link name="payload">
    {{ inertial(0.01, balance, 0.55 * height, 0.4, 0.3, 0.2) }}
    <visual>
      <origin xyz="{{ box.x }} {{ box.y }} {{ height }}"/>
      <geometry><box size="{{ 0.8 * length }} {{ 0.8 * width }} 0.03"/></geometry>
      <material name="lid"><color rgba="0.09 0.4 0.85 1"/></material>
    </visual>
  </link>
  <joint name="compartment" type="fixed">
    <parent link="base_link"/>
    <child link="payload"/>
  </joint>
</robot>
