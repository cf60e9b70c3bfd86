uniform mat4 clip_from_world;
uniform mat4 sun_from_world;

in vec3 position;
in vec3 normal;
in vec3 colour;
in vec2 bay;
in vec2 look;

out vec3 place;
out vec3 shadow_place;
out vec2 wall;
flat out vec3 facing;
flat out vec3 paint;
flat out vec2 finish_and_pattern;

void main() {
    place = position;
    // Looked up a little off the surface, so that it does not shadow itself.
    shadow_place = (sun_from_world * vec4(position + 0.6 * normal, 1.0)).xyz * 0.5 + 0.5;
    wall = bay;
    facing = normal;
    paint = colour;
    finish_and_pattern = look;
    gl_Position = clip_from_world * vec4(position, 1.0);
}
