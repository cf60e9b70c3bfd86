uniform mat3 ray_from_clip;
out vec3 ray;

void main() {
    // One triangle that covers the screen, behind everything else.
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4.0 - 1.0;
    ray = ray_from_clip * vec3(corner, 1.0);
    gl_Position = vec4(corner, 0.999999, 1.0);
}
